//! The walk over a syntax tree.

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{CmpOp, Decorator, Expr, ExprCall, Stmt, StmtIf, StmtImport, StmtImportFrom};
use ruff_text_size::Ranged;
use rustc_hash::FxHashMap;

use super::{Act, Value, When};

pub struct Reader {
    is_main: bool,
    when: When,
    /// The full name of what each import has bound.
    bound: FxHashMap<String, String>,
    /// Each with its offset in the source.
    acts: Vec<(usize, When, Act)>,
}

fn literal(expr: &Expr) -> Option<String> {
    match expr {
        Expr::StringLiteral(text) => Some(text.value.to_str().to_owned()),
        // As in `str(0)`.
        Expr::Call(call) if call.func.as_name_expr()?.id == "str" => {
            Some(call.arguments.args.first()?.as_number_literal_expr()?.value.as_int()?.to_string())
        }
        _ => None,
    }
}

fn value_of(expr: &Expr) -> Value {
    literal(expr).map_or(Value::Computed, Value::Text)
}

impl Reader {
    pub fn new(is_main: bool) -> Self {
        Self { is_main, when: When::Always, bound: FxHashMap::default(), acts: Vec::new() }
    }

    /// What was imported stays known for the next call, as it does from one cell of a notebook to the next.
    pub fn read(&mut self, body: &[Stmt]) -> Vec<(usize, When, Act)> {
        self.visit_body(body);
        std::mem::take(&mut self.acts)
    }

    fn add(&mut self, node: &impl Ranged, act: Act) {
        self.acts.push((node.start().to_usize(), self.when, act));
    }

    fn set(&mut self, node: &impl Ranged, name: Option<String>, value: Value, unless_set: bool) {
        if let Some(name) = name {
            self.add(node, Act::SetVariable { name, value, unless_set });
        }
    }

    fn within(&mut self, when: When, visit: impl FnOnce(&mut Self)) {
        let outer = self.when;
        self.when = outer.max(when);
        visit(self);
        self.when = outer;
    }

    /// `torch.optim.Adam` for `optim.Adam` after `from torch import optim`. `None` for what was not imported.
    fn full_name(&self, mut expr: &Expr) -> Option<String> {
        let mut parts = Vec::new();
        while let Expr::Attribute(attribute) = expr {
            parts.push(attribute.attr.as_str());
            expr = &attribute.value;
        }
        let root = expr.as_name_expr()?.id.as_str();
        parts.push(if root == "__import__" { root } else { self.bound.get(root)? });
        parts.reverse();
        Some(parts.join("."))
    }

    /// The name in `os.environ["NAME"]`.
    fn variable_in(&self, target: &Expr) -> Option<String> {
        let item = target.as_subscript_expr()?;
        if self.full_name(&item.value)? == "os.environ" { literal(&item.slice) } else { None }
    }

    /// The value of a condition, if it is the same in every run.
    fn constant(&self, test: &Expr) -> Option<bool> {
        match test {
            Expr::BooleanLiteral(constant) => Some(constant.value),
            Expr::Name(name) if name.id == "TYPE_CHECKING" => Some(false),
            Expr::Attribute(attribute) if attribute.attr.as_str() == "TYPE_CHECKING" => Some(false),
            Expr::Compare(compare) if *compare.ops == [CmpOp::Eq] => {
                let sides = [&*compare.left, compare.comparators.first()?];
                let has_name = sides.iter().any(|side| side.as_name_expr().is_some_and(|name| name.id == "__name__"));
                let has_main = sides.iter().any(|side| literal(side).as_deref() == Some("__main__"));
                (has_name && has_main).then_some(self.is_main)
            }
            _ => None,
        }
    }

    fn branches(&mut self, branching: &StmtIf) {
        let others = branching.elif_else_clauses.iter().map(|clause| (clause.test.as_ref(), &clause.body[..]));
        let mut when = When::Always;
        for (test, body) in [(Some(&*branching.test), &branching.body[..])].into_iter().chain(others) {
            let constant = test.map_or(Some(true), |test| self.constant(test));
            if let (Some(test), None) = (test, constant) {
                self.within(when, |reader| reader.visit_expr(test));
                when = When::Maybe;
            }
            if constant != Some(false) {
                self.within(when, |reader| reader.visit_body(body));
            }
            if constant == Some(true) {
                return;
            }
        }
    }

    fn import(&mut self, import: &StmtImport) {
        for alias in &import.names {
            let module = alias.name.as_str();
            let top = module.split('.').next().unwrap_or(module);
            let (name, meaning) = alias.asname.as_ref().map_or((top, top), |name| (name.as_str(), module));
            self.bound.insert(name.to_owned(), meaning.to_owned());
            self.add(import, Act::Import { module: module.to_owned(), level: 0, names: Vec::new() });
        }
    }

    fn import_from(&mut self, import: &StmtImportFrom) {
        let module = import.module.as_ref().map_or("", |module| module.as_str());
        for alias in import.names.iter().filter(|_| import.level == 0) {
            let name = alias.asname.as_ref().unwrap_or(&alias.name);
            self.bound.insert(name.to_string(), format!("{module}.{}", alias.name));
        }
        let names = import.names.iter().map(|alias| alias.name.to_string()).collect();
        self.add(import, Act::Import { module: module.to_owned(), level: import.level, names });
    }

    fn assignment(&mut self, target: &Expr, value: Value) {
        if self.full_name(target).as_deref() == Some("sys.path") {
            self.add(target, Act::AddPath(None));
        }
        self.set(target, self.variable_in(target), value, false);
    }

    /// A line of a notebook such as `%env NAME=value`, `%env NAME value` or `!pip install torch`.
    fn magic(&mut self, node: &impl Ranged, command: &str) {
        if command.split_whitespace().any(|word| word == "install") {
            return self.add(node, Act::Install);
        }
        let setting = command.strip_prefix("env ").or(command.strip_prefix("set_env "));
        let Some((name, value)) = setting.and_then(|setting| setting.trim().split_once(['=', ' '])) else { return };
        let value = value.trim_start_matches([' ', '=']);
        let value = if value.contains(['$', '{']) { Value::Computed } else { Value::Text(value.to_owned()) };
        self.set(node, Some(name.to_owned()), value, false);
    }

    fn call(&mut self, call: &ExprCall) {
        let Some(function) = self.full_name(&call.func) else { return };
        let arguments = &call.arguments.args[..];
        match (function.as_str(), arguments) {
            ("importlib.import_module" | "__import__", [name, ..]) if let Some(module) = literal(name) => {
                let absolute = module.trim_start_matches('.');
                let level = (module.len() - absolute.len()) as u32;
                self.add(call, Act::Import { module: absolute.to_owned(), level, names: Vec::new() });
            }
            ("os.putenv", [name, value]) => self.set(call, literal(name), value_of(value), false),
            ("os.environ.setdefault", [name, value]) => self.set(call, literal(name), value_of(value), true),
            ("os.environ.pop" | "os.unsetenv", [name, ..]) => self.set(call, literal(name), Value::Removed, false),
            ("os.environ.update", _) => {
                for item in arguments.iter().filter_map(Expr::as_dict_expr).flat_map(|dict| &dict.items) {
                    self.set(call, item.key.as_ref().and_then(literal), value_of(&item.value), false);
                }
                for keyword in &call.arguments.keywords {
                    self.set(call, keyword.arg.as_ref().map(ToString::to_string), value_of(&keyword.value), false);
                }
            }
            ("sys.path.append" | "sys.path.insert" | "sys.path.extend", [.., folder]) => {
                self.add(call, Act::AddPath(literal(folder)));
            }
            _ => self.add(call, Act::Call(function)),
        }
    }
}

impl<'a> Visitor<'a> for Reader {
    fn visit_stmt(&mut self, stmt: &'a Stmt) {
        match stmt {
            Stmt::Import(import) => self.import(import),
            Stmt::ImportFrom(import) => self.import_from(import),
            Stmt::If(branching) => self.branches(branching),
            Stmt::FunctionDef(function) => {
                function.decorator_list.iter().for_each(|decorator| self.visit_decorator(decorator));
                self.within(When::Later, |reader| reader.visit_body(&function.body));
            }
            Stmt::Try(attempt) => {
                self.within(When::Maybe, |reader| {
                    reader.visit_body(&attempt.body);
                    attempt.handlers.iter().for_each(|handler| reader.visit_except_handler(handler));
                    reader.visit_body(&attempt.orelse);
                });
                self.visit_body(&attempt.finalbody);
            }
            Stmt::For(_) | Stmt::While(_) | Stmt::Match(_) => {
                self.within(When::Maybe, |reader| visitor::walk_stmt(reader, stmt));
            }
            Stmt::Assign(assignment) => {
                self.visit_expr(&assignment.value);
                assignment.targets.iter().for_each(|target| self.assignment(target, value_of(&assignment.value)));
            }
            Stmt::AugAssign(assignment) => {
                self.visit_expr(&assignment.value);
                self.assignment(&assignment.target, Value::Computed);
            }
            Stmt::Delete(deletion) => {
                deletion.targets.iter().for_each(|target| self.assignment(target, Value::Removed));
            }
            Stmt::IpyEscapeCommand(command) => self.magic(command, &command.value),
            _ => visitor::walk_stmt(self, stmt),
        }
    }

    fn visit_decorator(&mut self, decorator: &'a Decorator) {
        match self.full_name(&decorator.expression) {
            Some(function) => self.add(decorator, Act::Call(function)),
            None => self.visit_expr(&decorator.expression),
        }
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        match expr {
            Expr::Call(call) => {
                visitor::walk_expr(self, expr);
                self.call(call);
            }
            Expr::If(choice) => {
                self.visit_expr(&choice.test);
                self.within(When::Maybe, |reader| {
                    reader.visit_expr(&choice.body);
                    reader.visit_expr(&choice.orelse);
                });
            }
            Expr::BoolOp(operation) => {
                for (index, value) in operation.values.iter().enumerate() {
                    self.within(if index == 0 { When::Always } else { When::Maybe }, |reader| reader.visit_expr(value));
                }
            }
            Expr::Lambda(_) => self.within(When::Later, |reader| visitor::walk_expr(reader, expr)),
            _ => visitor::walk_expr(self, expr),
        }
    }
}
